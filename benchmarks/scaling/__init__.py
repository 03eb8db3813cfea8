"""How time and memory grow with the job, and what training costs beside other models."""
