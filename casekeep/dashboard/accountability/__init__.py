"""What a regulator asks for: the record of processing activities, and who was affected by a leak."""
