@echo off
rem Installs whatever is missing, and runs nothing. See --help.
"%~dp0bootstrap.cmd" setup %*
