"""Results from elsewhere, in the form of a study's: long tables and ASlib scenarios."""
