"""Sites, boundary bases and star-shaped boundaries."""
