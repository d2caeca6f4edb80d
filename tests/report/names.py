"""Names that something could take for markup, mathematics or a formula."""

MATHS = "_$\\frac$ 50%"
MARKUP = "<script>alert(1)</script>"
FORMULA = "=1+1 & é"
TABLES = ["<b>small</b>", "+SUM(A1)", "a,b 'c'", "a b", "a_b"]
