"""Throwaway servers and the blog that the tests drive."""
