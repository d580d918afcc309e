@echo off
rem Runs bootstrap.py with any Python. That then looks for the right one.
setlocal
set "python=py -3"
py -3 -c "" >nul 2>nul || set "python=python"
%python% -c "" >nul 2>nul || (echo Error: Backseat needs Python 3.11 to 3.14, and none is on PATH. 1>&2 & exit /b 1)
%python% "%~dp0bootstrap.py" %*
exit /b %errorlevel%
