"""What people ask for, as strict models: an unknown key is an error."""
