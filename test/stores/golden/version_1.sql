--
-- PostgreSQL database dump
--


-- Dumped from database version 15.20 (Debian 15.20-0+deb12u1)
-- Dumped by pg_dump version 15.20 (Debian 15.20-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: isolates_entities; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.isolates_entities (
    name bytea NOT NULL,
    key bytea NOT NULL,
    version bigint NOT NULL,
    type bytea,
    state bytea,
    checksum bigint NOT NULL
);


--
-- Name: isolates_reminders; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.isolates_reminders (
    name bytea NOT NULL,
    key bytea NOT NULL,
    reminder bytea NOT NULL,
    due bigint,
    period bigint NOT NULL,
    type bytea NOT NULL,
    message bytea NOT NULL,
    checksum bigint NOT NULL,
    CONSTRAINT isolates_reminders_due_check CHECK ((due IS NOT NULL))
);


--
-- Name: isolates_requests; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.isolates_requests (
    name bytea NOT NULL,
    key bytea NOT NULL,
    id bytea NOT NULL,
    expires bigint,
    reply bytea NOT NULL,
    checksum bigint NOT NULL,
    CONSTRAINT isolates_requests_expires_check CHECK ((expires IS NOT NULL))
);


--
-- Name: isolates_schema; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.isolates_schema (
    version bigint NOT NULL
);


--
-- Name: isolates_tells; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.isolates_tells (
    name bytea NOT NULL,
    key bytea NOT NULL,
    from_name bytea NOT NULL,
    from_key bytea NOT NULL,
    from_version bigint NOT NULL,
    ordinal bigint NOT NULL,
    type bytea NOT NULL,
    message bytea NOT NULL,
    checksum bigint NOT NULL
);


--
-- Data for Name: isolates_entities; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.isolates_entities VALUES ('\x6163636f756e74', '\x616c696365', 1, '\x746573742e7374617465', '\x0100ff', 3724353263);
INSERT INTO public.isolates_entities VALUES ('\x6163636f756e74', '\x', 1, '\x746573742e7374617465', '\x', 3945911606);
INSERT INTO public.isolates_entities VALUES ('\x6163636f756e74', '\x657261736564', 2, NULL, NULL, 2018781957);


--
-- Data for Name: isolates_reminders; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.isolates_reminders VALUES ('\x6163636f756e74', '\x616c696365', '\x696e746572657374', 1700000000000000, 86400000000, '\x746573742e616363727565', '\x6461696c79', 2448084230);


--
-- Data for Name: isolates_requests; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.isolates_requests VALUES ('\x6163636f756e74', '\x616c696365', '\x6f726465722d31', 1700086400000000, '\x70616964', 3817599856);


--
-- Data for Name: isolates_schema; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.isolates_schema VALUES (1);


--
-- Data for Name: isolates_tells; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.isolates_tells VALUES ('\x6163636f756e74', '\x00ff', '\x6163636f756e74', '\x616c696365', 1, 0, '\x746573742e6465706f736974', '\x6669727374', 3655198722);
INSERT INTO public.isolates_tells VALUES ('\x6163636f756e74', '\x00ff', '\x6163636f756e74', '\x616c696365', 1, 1, '\x746573742e6465706f736974', '\x', 4069069030);


--
-- Name: isolates_entities isolates_entities_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.isolates_entities
    ADD CONSTRAINT isolates_entities_pkey PRIMARY KEY (name, key);


--
-- Name: isolates_reminders isolates_reminders_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.isolates_reminders
    ADD CONSTRAINT isolates_reminders_pkey PRIMARY KEY (name, key, reminder);


--
-- Name: isolates_requests isolates_requests_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.isolates_requests
    ADD CONSTRAINT isolates_requests_pkey PRIMARY KEY (name, key, id);


--
-- Name: isolates_tells isolates_tells_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.isolates_tells
    ADD CONSTRAINT isolates_tells_pkey PRIMARY KEY (name, key, from_name, from_key, from_version, ordinal);


--
-- Name: isolates_reminders_by_time; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX isolates_reminders_by_time ON public.isolates_reminders USING btree (name, due, key) WHERE (due IS NOT NULL);


--
-- Name: isolates_requests_by_time; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX isolates_requests_by_time ON public.isolates_requests USING btree (name, expires) WHERE (expires IS NOT NULL);


--
-- PostgreSQL database dump complete
--


