"""What each command does. `belowline.cli` imports one only when it is called."""
