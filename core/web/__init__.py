"""What every page shares: access, forms, middleware and display."""
