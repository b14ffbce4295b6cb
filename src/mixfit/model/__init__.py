"""What the driver fits: components, a mixing rule and a posterior rule."""
