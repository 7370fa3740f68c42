"""Finding plugins, reading their manifests and settings, and importing them."""
