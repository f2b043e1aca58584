"""The local cloud's one endpoint. It routes to two emulators, and mends what they get wrong."""
