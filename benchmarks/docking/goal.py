"""What we and the peers race for: 95% success on unseen hard episodes."""

TARGET = 0.95
EPISODES = 256
