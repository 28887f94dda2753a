"""The HTTP API under /api/v1/. Each module has one subject's serializers and views.

A view checks access, calls the function that the pages call too, and shapes the answer. The
docstrings of views and serializers are published in the OpenAPI schema, also by their subclasses.
"""
