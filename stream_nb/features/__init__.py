"""Text and mail turned into hashed features."""
