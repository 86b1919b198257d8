"""What the researcher asks for."""
