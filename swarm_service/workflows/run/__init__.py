"""From a goal to a merge: agents write, the swarm attacks, and the best survivor lands."""
