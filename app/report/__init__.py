"""The report on a fit. Only `page` and what it imports load Jinja2 and matplotlib."""
