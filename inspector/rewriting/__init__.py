"""The driver: a pass proposes rewrites or refuses them, and the driver applies and records."""
