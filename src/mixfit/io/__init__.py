"""Files in and out. Readers give `Contents`, and `data/` says what its cells mean."""
