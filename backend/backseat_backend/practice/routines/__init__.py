"""Practice of the user's routines behind the fence. The routine gives the tasks, the reward and the teacher."""
