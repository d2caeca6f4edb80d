"""What a study computes and stores. A kind of study says only what is its own."""
