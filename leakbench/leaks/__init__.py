"""The audit: does an encoder or pipeline leak its labels?"""
