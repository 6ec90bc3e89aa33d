"""The main job: frames to segments to tracks to files, with every stage streaming."""
