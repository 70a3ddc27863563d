"""The builder, and the stages that follow it."""
