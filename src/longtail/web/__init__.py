"""The JSON API and the web page of an atlas."""
