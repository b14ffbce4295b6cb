"""A fit's data and options, checked and put in the driver's terms."""
