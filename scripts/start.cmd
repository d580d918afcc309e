@echo off
rem Installs what running needs, then runs backseat with these arguments, or backseat up with none.
"%~dp0bootstrap.cmd" start %*
