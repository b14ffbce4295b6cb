"""From a search or a start to a finished fit, for one model or for many rivals."""
