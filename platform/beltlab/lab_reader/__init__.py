"""Reading lab files. Needs neither Django nor a database."""
