"""How time and memory grow with the job."""
