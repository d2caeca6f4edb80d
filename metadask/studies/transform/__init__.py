"""The transform study: complexity before and after a transform."""
