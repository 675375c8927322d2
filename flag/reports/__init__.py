"""Presentation of finished results. No statistics happen here."""
