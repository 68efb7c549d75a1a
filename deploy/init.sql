CREATE DATABASE belowline_prefect;
