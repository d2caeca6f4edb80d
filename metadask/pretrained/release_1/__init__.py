"""What only the selector and assessor files that users trained with release 1 need.

Those weights read other features than today's. Nothing here may change what it computes.
"""
