"""What a family's columns are: how cells are learnt from, checked, encoded and decoded."""
