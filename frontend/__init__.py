"""The pages: views, forms, templates, static files and chart specifications."""
