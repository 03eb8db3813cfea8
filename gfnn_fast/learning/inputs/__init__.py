"""What networks read: scaled features and known labels, each filtered once into a bank."""
