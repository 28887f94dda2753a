"""The Beltlab platform. docs/architecture.md lists its apps."""
