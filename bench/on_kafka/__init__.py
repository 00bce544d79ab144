"""The measurements of `bench.parts.kafka`, and the rig that they share."""
