"""`--known`: findings and failures that a project has accepted, recognised from one run to the next."""
