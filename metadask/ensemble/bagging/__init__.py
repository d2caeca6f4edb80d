"""Members trained on bootstrap samples, and the rules that combine them."""
