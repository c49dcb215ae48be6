"""What a method is handed, and all that keeps its run honest, resumable and in budget."""
