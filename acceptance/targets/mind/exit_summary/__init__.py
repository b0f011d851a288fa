"""`--exit-summary`: what Mind prints when it exits, held against the service's own totals."""
