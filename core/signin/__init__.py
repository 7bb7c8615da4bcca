"""Signing in: django-allauth, fitted to actors, the journal and the design system."""
