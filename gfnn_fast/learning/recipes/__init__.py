"""Which networks each model trains. A recipe reads the shape of the data, never its name."""
