"""From stored results to findings: selectors, comparisons and domains of competence."""
