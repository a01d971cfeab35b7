"""The arrays that everything else works on: fingerprints, surveys, layouts and estimates."""
