"""Components that depend on predictors."""
