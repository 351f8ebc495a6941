// Linking jemalloc replaces malloc, so nothing calls it by name.
