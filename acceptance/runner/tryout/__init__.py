"""`wipecheck try`: tests a target file against its product. It never judges the product."""
