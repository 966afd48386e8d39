"""Organisms are networks and their trainers."""

from organisms.network import *
from organisms.signals import act, forward, unroll
